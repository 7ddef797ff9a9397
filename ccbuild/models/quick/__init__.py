"""The bundled harmonizer: it samples a reduced composite and predicts a colour map."""
