"""Running a student's notebook. docs/security.md describes the processes and what each may do."""
