"""Random questions, put to every engine, translation and installed peer. They must all agree."""
