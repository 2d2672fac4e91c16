"""Linear temporal logic on finite words: future, past and mixed."""
