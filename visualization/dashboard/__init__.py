"""The Gradio page.

Each browser tab has a `Visit`, which holds what its user has chosen. An action changes the
visit; a panel is a function of it, and is sent again only when its inputs have changed. Costly
results are kept under their inputs, so a slow answer can never land on another photo.
"""
