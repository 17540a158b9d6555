"""Values that every layer shares: shapes, poses, models, settings and findings."""
