"""An Explanation in, a figure or picture out. Nothing here knows of Gradio."""
