"""Pure plans and capacity questions. OR-Tools is imported only when a search needs it."""
