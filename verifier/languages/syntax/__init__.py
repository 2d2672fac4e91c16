"""What the readers and printers of the text languages share."""
