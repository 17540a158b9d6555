"""Files that hold many scenes, or other files: archives, PDFs and videos."""
