"""What is tried when no maximum is verified, and what the user is told if that fails too."""
