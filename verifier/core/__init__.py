"""What every other package needs: errors, names, words, options and the configuration."""
