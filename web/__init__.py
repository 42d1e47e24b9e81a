"""The dashboard, and the figures and tables that it shares with the exports."""
