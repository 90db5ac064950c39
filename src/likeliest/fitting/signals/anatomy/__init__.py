"""Reading a formula as a background plus tones and pulses. No data is seen here."""
