# Every claim of docs/results.md. `Claim` and `Bar` in claims.py describe the keys.
# Seeds are 200 to 202, or 210 to 212, and nothing may be tuned on them.
# A preset that takes over ten minutes has only the first, as has an aim that takes over twenty.

installs:
  highway_env: pip install -c constraints.txt '.[highway]'
  metaworld: pip install --no-deps metaworld
  ogbench: pip install -c constraints.txt '.[ogbench]'
  panda_gym: pip install -c constraints.txt panda-gym
  unified_planning: pip install -c constraints.txt '.[planning]'

mask_study:
  FetchPush: {Masks: push, No masks: push-unmasked, Bonus for a small gap: push-bonus}
  PickInAir: {Masks: air, No masks: air-unmasked, Bonus for a small gap: air-bonus}
  Sawyer door: {Masks: door, No masks: door-unmasked, Bonus for a small gap: door-bonus}

sections:
  arms:
    title: Arms and a car
    about: |
      [`auto`](auto.md) chooses every setting. The Sawyer's tasks are Meta-World's, with a sparse reward.
    # A run stops at the first test that passes, perhaps by luck, so the bar on new episodes is lower.
    each: {to_90: true}
    claims:
      push: {train: FetchPush-v4, budget: 140_000, bar: {steps: 70_000, success: 0.8}, headline: true, quick: true}
      pick: {train: FetchPickAndPlace-v4, budget: 200_000, bar: {steps: 100_000, success: 0.8}, headline: true}
      air: {train: PickInAir-v0, budget: 200_000, bar: {steps: 100_000, success: 0.8}}
      door:
        train: exam.tasks.arms:SawyerDoorGoal-v0
        needs: metaworld
        seeds: [210, 211, 212]
        budget: 160_000
        bar: {steps: 80_000, success: 0.8}
        headline: true
      sawyer-push:
        train: exam.tasks.arms:SawyerPushGoal-v0
        needs: metaworld
        seeds: [210, 211, 212]
        budget: 240_000
        bar: {steps: 120_000, success: 0.8}
      sawyer-pick:
        train: exam.tasks.arms:SawyerPickGoal-v0
        needs: metaworld
        seeds: [210, 211, 212]
        budget: 400_000
        bar: {steps: 200_000, success: 0.8}
      two-blocks:
        label: Two blocks, without PDDL
        train: TowerBuild-gripper_none-o2-h2-2-v0
        seeds: [210, 211, 212]
        budget: 1_000_000
        bar: {steps: 500_000, success: 0.8}
      parking:
        train: parking-v0
        needs: highway_env
        budget: 120_000
        bar: {steps: 60_000, success: 0.8}
        headline: true

  masks:
    title: Goal masks
    about: |
      The masks are `auto`'s [relay](curricula.md). The baseline has the same inputs and learner, with
      `curriculum.name=null`. The third case adds to that a reward for a small gap between the effector and the object.
      The bonus was not tuned. Each curve is the mean of the seeds' tests, with its 95% interval, and a run that has ended
      keeps its last value.
    each: {to_90: true}
    claims:
      push-masks:
        label: FetchPush, masks
        same_as: push
        bar: {against: {claim: push-unmasked, ratio: 0.5, or_under: 0.9}}
      push-unmasked: {label: "FetchPush, no masks", train: FetchPush-v4 curriculum.name=null, budget: 100_000}
      push-bonus:
        label: FetchPush, bonus
        train: FetchPush-v4 curriculum.name=null levels.0.replay.terms=[exam.gap_bonus:GapBonus]
        budget: 100_000
      air-masks:
        label: PickInAir, masks
        same_as: air
        bar: {against: {claim: air-unmasked, ratio: 0.5, or_under: 0.9}}
      air-unmasked: {label: "PickInAir, no masks", train: PickInAir-v0 curriculum.name=null, budget: 100_000}
      air-bonus:
        label: PickInAir, bonus
        train: PickInAir-v0 curriculum.name=null levels.0.replay.terms=[exam.gap_bonus:GapBonus]
        budget: 100_000
      door-masks:
        label: Door, masks
        same_as: door
        bar: {against: {claim: door-unmasked, ratio: 0.5, or_under: 0.9}}
      door-unmasked:
        label: Door, no masks
        train: exam.tasks.arms:SawyerDoorGoal-v0 curriculum.name=null
        needs: metaworld
        seeds: [210, 211, 212]
        budget: 100_000
      door-bonus:
        label: Door, bonus
        train: exam.tasks.arms:SawyerDoorGoal-v0 curriculum.name=null levels.0.replay.terms=[exam.gap_bonus:GapBonus]
        needs: metaworld
        seeds: [210, 211, 212]
        budget: 100_000

  skills:
    title: Skills and reuse
    about: |
      A parent learns its [choice among skills](skills.md). The walker trains once, and serves two tasks. "From nothing"
      is the same hierarchy with a new child. The flat agent has the walker's inputs, rewards and learner. It had two
      rounds of tuning, and the hierarchy about four.
    each: {to_90: true}
    claims:
      walker: {label: The walker, train: ant-skills, to_90: false, bar: {success: 0.9}}
      rooms-reused:
        label: Four rooms, reused walker
        train: "ant-on-walker 'levels.1.init_from.run=runs/exam/walker/seed-{seed}'"
        bar: {against: {claim: rooms-afresh, ratio: 0.33}}
      rooms-afresh: {label: "Four rooms, from nothing", train: ant-on-walker levels.1.init_from=null levels.1.frozen=false}
      rooms-shared:
        label: Four rooms, with half of the walker's steps
        same_as: rooms-reused
        bar: {against: {claim: rooms-flat, ratio: 0.5, or_under: 0.5, reused_share: 0.5}}
      rooms-whole:
        label: Four rooms, with all of the walker's steps
        same_as: rooms-reused
        bar: {against: {claim: rooms-flat, ratio: 0.5, or_under: 0.5, reused_share: 1}}
      rooms-flat: {label: "Four rooms, flat", train: experiments/tasks/ant-flat.yaml, budget: 150_000}
      u-turn-reused:
        label: U-turn, reused walker
        train: "ant-on-walker env.id=AntUTurn-v0 'levels.1.init_from.run=runs/exam/walker/seed-{seed}'"
        bar: {success: 0.8}
      air-skills:
        label: PickInAir, a learned choice of masks
        train: pick-in-air-skills
        bar: {against: {claim: air, ratio: 2}}

  without-maps:
    title: Walls that change, and a learned subgoal space
    about: |
      Every episode of the changing maze has a new layout. In the mixed maze, the networks see only a fixed random
      mixture of the state, and the child's goals lie in [a learned space](goal-spaces.md).
    claims:
      changing-maze: {train: ChangingMaze-v0, budget: 200_000, bar: {success: 0.9}}
      changing-landmarks:
        label: "`ChangingMaze-v0`, with landmarks"
        train: experiments/tasks/changing-maze-landmarks.yaml
        budget: 100_000
        bar: {under: 0.75}
      mixed-maze:
        label: Mixed maze, learned space
        train: experiments/tasks/mixed-maze.yaml stop_at_success=0.95
        bar: {success: 0.9}
      mixed-maze-flat: {label: "Mixed maze, flat", train: experiments/tasks/mixed-maze-flat.yaml stop_at_success=0.95}

  first-tries:
    title: First tries
    about: These tasks were set aside, and no rule of `auto` was written for them.
    each: {to_90: true, budget: 100_000}
    claims:
      panda-push: {train: "panda_gym:PandaPush-v3", needs: panda_gym}
      panda-pick: {train: "panda_gym:PandaPickAndPlace-v3", needs: panda_gym}
      cube: {train: "ogbench:cube-single-v0", needs: ogbench}
      drawer: {train: "exam.tasks.arms:SawyerDrawerGoal-v0", needs: metaworld}

  mazes:
    title: Mazes
    about: |
      `auto` chooses every setting, and no agent reads a maze's map. The bars are what version 0.2 did on other seeds. On
      seed 200, that version also fails the thin maze, and takes 164,000 steps in the medium ant maze.
    each: {to_90: true}
    claims:
      point-maze:
        train: PointMaze_Large-v3
        budget: 82_000
        bar: {steps: 41_000, success: 0.8}
        headline: true
        quick: true
      ogbench-large:
        train: ogbench:pointmaze-large-v0
        needs: ogbench
        budget: 122_000
        bar: {steps: 61_000, success: 0.8}
      ogbench-giant:
        train: ogbench:pointmaze-giant-v0
        needs: ogbench
        budget: 282_000
        bar: {steps: 141_000, success: 0.8}
        headline: true
      ogbench-teleport:
        train: ogbench:pointmaze-teleport-v0
        needs: ogbench
        budget: 282_000
        bar: {steps: 141_000, success: 0.8}
      thin-maze:
        label: "`ThinMaze-v0`, a layout for each seed"
        train: ThinMaze-v0 env.kwargs.layout_seed={seed}
        budget: 1_000_000
        bar: {success: 0.8}
      ant-medium: {train: AntMaze_Medium-v5, budget: 240_000, bar: {steps: 121_000, success: 0.8}}
      ant-large: {train: AntMaze_Large-v5, budget: 764_000, bar: {steps: 382_000, success: 0.8}}

  robots:
    title: Costs, lag, switches and cameras
    about: |
      `auto` chooses all but the settings shown. [`exam/tasks/points.py`](../exam/tasks/points.py) describes the small
      tasks. A cost is an episode's sum of `info["cost"]`. Camera agents are scored without their privileged entry.
    each: {budget: 30_000, bar: {success: 0.9}}
    claims:
      dense-lane: {train: "exam.tasks.points:DenseLane-v0", budget: 60_000, quick: true}
      loading-bay: {train: "exam.tasks.points:LoadingBay-v0", budget: 60_000, quick: true}
      two-doors: {train: "exam.tasks.points:TwoDoors-v0", budget: 150_000, bar: {success: 0.9, cost: 0.5}, quick: true}
      free-doors:  # the near door is then the right one
        train: exam.tasks.points:TwoDoors-v0 env.kwargs.price=0
        budget: 150_000
        bar: {success: 0.9, least_cost: 3}
      logged: {train: "exam.tasks.points:Logged-v0", budget: 20_000}
      puddle:
        train: exam.tasks.points:Puddle-v0 budgets.cost=0.3
        budget: 60_000
        bar: {success: 0.9, cost: 0.3}
        quick: true
      lagging: {train: "exam.tasks.points:Lagging-v0", quick: true}
      no-speedometer: {train: "exam.tasks.points:NoSpeedometer-v0"}
      keypad: {train: "exam.tasks.points:Keypad-v0"}
      clutch: {train: "exam.tasks.points:Clutch-v0", quick: true}
      late-reach:
        label: FetchReach, two steps late, no velocities
        train: >-
          FetchReach-v4
          'env.wrappers=[examples.robot_wrappers:Delay, {name: examples.robot_wrappers:Sensors, options: {count: 5}}]'
      camera:
        train: exam.tasks.points:Camera-v0 env.privileged=[achieved_goal]
        bar: {success: 0.9, memory_gb: 2}
      camera-reach:
        train: FetchReachCamera-v0 env.privileged=[achieved_goal]
        budget: 60_000
        bar: {success: 0.9, cpu_minutes: 15}

  presets:
    title: Presets
    about: |
      Each has its own budget and stops at its own target. The arm, hand and ant presets train with
      [shaping](shaping.md), and are scored without. Flat baselines had less tuning than their hierarchies, except on the
      pendulum.
    # Each bar is the worst score of version 0.2, less a margin for 100 episodes and new seeds.
    each: {bar: {success: 0.9}}
    claims:
      auto: {train: auto, label: "`auto`, on FetchReach", quick: true}
      her: {train: her}
      fetch-reach: {train: fetch-reach, quick: true}
      fetch-push: {train: fetch-push, bar: {success: 0.85}}
      fetch-pick-and-place: {train: fetch-pick-and-place}
      fetch-slide: {train: fetch-slide, bar: {success: 0.45}}
      hand-reach: {train: hand-reach, bar: {success: 0.45}}
      bit-flip: {train: bit-flip, quick: true}
      no-hindsight:
        label: "`bit-flip` without hindsight"
        train: "bit-flip 'levels.0.replay.relabel={real: 1}'"
        bar: {under: 0.1}
      point-maze-large: {train: point-maze-large, quick: true}
      point-maze-medium-flat: {train: point-maze-medium-flat}
      point-maze-medium-hac: {train: point-maze-medium-hac}
      point-maze-u-hiro: {train: point-maze-u-hiro, bar: {success: 0.8}}
      thin-maze-omega:
        label: "`thin-maze-omega`"
        train: thin-maze-omega env.kwargs.layout_seed={seed}
        bar: {success: 0.85}
      pendulum-flat: {train: pendulum-flat, bar: {}}
      pendulum-hac2: {train: pendulum-hac2}
      pendulum-hac3: {train: pendulum-hac3, bar: {success: 0.85}}
      drawbridge-hits: {train: drawbridge-hits, bar: {episode_steps: 810}}  # at full sail, the ship takes 836
      ant-reacher-flat: {train: ant-reacher-flat, bar: {success: 0.8}}
      ant-reacher-hac: {train: ant-reacher-hac, bar: {success: 0.8}}
      ant-maze-u: {train: ant-maze-u, bar: {success: 0.85}}
      ant-maze-large: {train: ant-maze-large, bar: {success: 0.8}, headline: true}
      ant-four-rooms-flat: {train: ant-four-rooms-flat, seeds: [200], budget: 1_000_000, bar: {}}
      ant-four-rooms-hac: {train: ant-four-rooms-hac, bar: {success: 0.5}}
      ant-four-rooms-chac: {train: ant-four-rooms-chac, seeds: [200], bar: {success: 0.5}}
      tower-1-masks: {train: tower-1-masks, bar: {success: 0.75}}
      tower-2-flat: {train: tower-2-flat, budget: 600_000, bar: {}}
      tower-2-planner: {train: tower-2-planner, needs: unified_planning, bar: {success: 0.85}}
      tower-2-mixed: {train: tower-2-mixed, needs: unified_planning, seeds: [200], bar: {success: 0.5}}
      tower-3-planner:
        train: tower-3-planner
        needs: unified_planning
        seeds: [200]
        bar: {success: 0.8}
        headline: true

  offline:
    title: From a dataset alone
    about: These presets take no step in the simulator while they learn.
    each: {needs: ogbench}
    claims:
      offline-landmarks:
        label: "`offline-landmarks`, on `pointmaze-giant-stitch`"
        train: offline-landmarks
        data: giant stitch
        bar: {success: 0.9}
        headline: true
      hiql: {label: "`hiql`, on `pointmaze-medium-navigate`", train: hiql, data: medium navigate, bar: {success: 0.55}}

  aims:
    title: Aims
    about: These are hard tasks for `auto`, and have no bar. FetchSlide ended early, because its tests had levelled off.
    each: {to_90: true}
    claims:
      pusher: {train: "exam.tasks.arms:PusherGoal-v0", budget: 400_000}
      hand: {train: HandReach-v3, seeds: [200], budget: 600_000}
      slide: {train: FetchSlide-v4, budget: 600_000}
      three-blocks: {label: Three blocks, train: TowerBuild-gripper_none-o3-h3-3-v0, seeds: [200], budget: 1_000_000}
      four-blocks: {label: Four blocks, train: TowerBuild-gripper_none-o4-h4-4-v0, seeds: [200], budget: 1_000_000}
      late-push:
        label: FetchPush, two steps late, random friction
        train: FetchPush-v4 'env.wrappers=[exam.tasks.friction:RandomFriction, examples.robot_wrappers:Delay]'
        budget: 140_000
      camera-push:
        label: FetchPush from a camera
        train: FetchReachCamera-v0 env.kwargs.task=FetchPush-v4 env.privileged=[achieved_goal]
        budget: 150_000
