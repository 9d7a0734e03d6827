"""The Flights workspace: the library, the review page and the box editor.

`workspace.py` switches between them. The widgets of a flight share one `OpenFlight`, and
`controller.py` starts the jobs that go on after it is closed.
"""
