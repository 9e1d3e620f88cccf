"""Tasks as users write them. Each module registers its own, so an id is `exam.tasks.points:Lagging-v0`."""
