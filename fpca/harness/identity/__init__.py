"""Whether a stored run still holds: by its code, its task, its files and a witness."""
