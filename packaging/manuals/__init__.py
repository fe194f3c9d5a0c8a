"""Man pages and shell completion, made from what the programs print for --help."""
