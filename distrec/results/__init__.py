"""A scene's findings as users meet them: typed instances with masks, table rows and pictures."""
