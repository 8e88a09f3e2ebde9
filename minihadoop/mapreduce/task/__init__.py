"""What happens inside one attempt. Start reading at `attempt`."""
