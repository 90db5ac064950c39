"""Views of results: text, HTML, JSON and tables."""
