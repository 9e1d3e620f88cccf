from hrl_rollout.cli.main import main

main()
