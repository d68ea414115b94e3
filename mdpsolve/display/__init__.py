"""What a result needs in order to show itself: typed tables, boards, frames and HTML."""
