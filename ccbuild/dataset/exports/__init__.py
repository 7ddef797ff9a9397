"""The layouts that other trainers want."""
