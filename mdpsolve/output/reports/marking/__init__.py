"""Questions and their marks: a handout, a form, one student's feedback, and a grade book."""
