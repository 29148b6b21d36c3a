"""One file a view: its panels, its actions and its place on the page."""
