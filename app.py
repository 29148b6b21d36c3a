"""Start the dashboard: python app.py [--model M] [--port N] [--host H]."""

from otfcbm.cli.dashboard import main

if __name__ == "__main__":
    main()
