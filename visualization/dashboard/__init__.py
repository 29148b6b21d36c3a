"""The Gradio page.

Each browser tab has a `Visit`. What its user has made is one immutable `State`: an action
replaces it, and Undo brings the last one back. A panel is a function of the visit that changes
nothing, and is sent again only when its inputs have changed. Costly results are kept under their
inputs, so a slow answer can never land on another photo.
"""
