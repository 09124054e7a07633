"""What every other package needs: errors, limits, files, redaction and the Windows seam."""
