; Bring every block to its target, then the gripper to its own. tower.py says when each predicate holds.
(define (domain tower)
  (:requirements :adl)
  (:types block)
  (:predicates
    (gripper-at ?b - block)
    (parked)                      ; the gripper is at its target
    (placed ?b - block)           ; the block is at its target
    (on ?a ?b - block)
    (aloft ?b - block)            ; in the gripper, with nothing under it
    (in-the-way ?a ?b - block)    ; a lies where b belongs
    (fallen ?b - block)           ; off the table, out of reach
    (belongs-on ?a ?b - block))   ; a's target is on top of b's

  (:action reach
    :parameters (?b - block)
    :precondition (and (not (fallen ?b))
                       (forall (?x - block) (and (not (on ?x ?b)) (not (aloft ?x)))))
    :effect (and (gripper-at ?b) (not (parked))
                 (forall (?x - block) (when (not (= ?x ?b)) (not (gripper-at ?x))))))

  (:action place
    :parameters (?b - block)
    :precondition (and (gripper-at ?b)
                       (forall (?x - block) (and (not (belongs-on ?b ?x)) (not (on ?x ?b)) (not (in-the-way ?x ?b)))))
    :effect (and (placed ?b) (not (aloft ?b)) (not (parked))
                 (forall (?x - block) (and (not (on ?b ?x)) (not (in-the-way ?b ?x))))))

  (:action stack
    :parameters (?b ?under - block)
    :precondition (and (gripper-at ?b) (belongs-on ?b ?under) (placed ?under)
                       (forall (?x - block) (and (not (on ?x ?b)) (not (in-the-way ?x ?b)))))
    :effect (and (placed ?b) (on ?b ?under) (not (aloft ?b)) (not (parked))
                 (forall (?x - block) (when (not (= ?x ?under)) (not (on ?b ?x))))
                 (forall (?x - block) (not (in-the-way ?b ?x)))))

  (:action set-aside
    :parameters (?b - block)
    :precondition (and (gripper-at ?b) (forall (?x - block) (not (on ?x ?b))))
    :effect (and (not (placed ?b)) (not (aloft ?b)) (not (parked))
                 (forall (?x - block) (and (not (on ?b ?x)) (not (in-the-way ?b ?x))))))

  (:action park
    :parameters ()
    :precondition (forall (?x - block) (placed ?x))
    :effect (and (parked) (forall (?x - block) (not (gripper-at ?x))))))
