"""Every button, command and call of the API, as jobs to time on a small input and on one ten times as large."""
