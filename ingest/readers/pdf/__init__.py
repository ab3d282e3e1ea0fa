"""PDFs, scans and images."""
