"""The main job: prepare a table, choose methods, fit them, explain the result and write it out."""
