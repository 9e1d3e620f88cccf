# Chooses its own settings for your task: train auto env.id=my_module:MyEnv-v0
env:
  id: FetchReach-v4
levels: auto
