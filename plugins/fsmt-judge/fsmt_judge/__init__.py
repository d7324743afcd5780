"""Human evaluation of formality, fluency and meaning: blind sheets out, tables back."""
