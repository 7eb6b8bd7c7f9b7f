"""What the executor asks of Python while it runs a task."""
