"""What every layer shares: configuration, RPC, errors, stored formats and child processes."""
