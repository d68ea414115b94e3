"""Read a student's answers: from a form, or from free text by the grammar of docs/marking.md.

blanks      What is asked, and what was typed for it.
markup      A file becomes plain lines, without Markdown, LaTeX or panels side by side.
vocabulary  What one word can mean: a number, a state, an action, or a label such as V_2(cool).
statements  Lines that say what they answer, and vectors.
tables      Rows under a header, and boards in the shape of the grid.
free_text   Gives each line to one of those rules, or else leaves it for a person.
forms       A form, in which only the blanks count.
"""
