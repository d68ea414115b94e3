"""Read and check the text of a `rules` problem, before any state is enumerated."""
