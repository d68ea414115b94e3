"""The Model that every problem becomes, with its names, policies and layout."""
