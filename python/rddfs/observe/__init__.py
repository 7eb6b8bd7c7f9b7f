"""This process's end of following what a script and its functions read."""
