"""Read a student's answers as labelled numbers, whatever their layout.

unfolding   Panels side by side, and boards in strips, become whole tables one below another.
markup      Markdown and LaTeX become plain lines.
vocabulary  What one word can mean: a number, a state, an action, a label such as V_2(cool).
lines       A line becomes cells of words, without the working before a result.
placing     Each number or action takes its labels from its line, its column and its heading,
columns     with the help of a table's header,
positions   or else its state from its position in a vector or a grid.
numbering   The labelled entries are sorted into sheets, one for each iteration.
reading     The way in.
"""
