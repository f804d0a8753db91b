"""The `stackroom` command. Its modules import the engines only once a command runs."""
