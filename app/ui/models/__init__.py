"""The Models workspace shows the installed models and switches between them."""
