# Print a command, and run it.
show() {
  printf '\n$ %s\n' "$1"
  eval "$1"
}
