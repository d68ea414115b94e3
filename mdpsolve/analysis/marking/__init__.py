"""Mark work done by hand, and name the likely mistake.

question           A list of blanks with their true values: what every kind of question offers.
iterations         A sweep, an evaluation, the optimum, and a round of policy iteration.
learning           Learning from given episodes.
sheet              Several questions, from a YAML file.
marker, marks      The one marker, and what it finds.
comparing          What it takes for an answer to be right.
diagnosis          Which mistake gives the numbers that were typed, of those that `mistakes`,
                   `misreadings` and `learning_mistakes` know.
"""
