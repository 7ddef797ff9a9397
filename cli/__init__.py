"""The ccbuild command: parse, call the library, print."""
