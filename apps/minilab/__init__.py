"""Example jobs and vertex programs, each short enough to teach from."""
