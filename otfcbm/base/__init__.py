"""What every layer needs: errors, settings, paths and progress."""
