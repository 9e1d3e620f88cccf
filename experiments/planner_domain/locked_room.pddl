; Rooms in a row. One door is locked, and its key lies in some room.
(define (domain locked-room)
  (:requirements :strips :typing)
  (:types room)
  (:predicates (in ?r - room) (key-in ?r - room) (goal-in ?r - room)
               (open ?a ?b - room) (locked ?a ?b - room) (has-key) (arrived))

  (:action walk
    :parameters (?from ?to - room)
    :precondition (and (in ?from) (open ?from ?to))
    :effect (and (not (in ?from)) (in ?to)))

  (:action unlock
    :parameters (?from ?to - room)
    :precondition (and (in ?from) (locked ?from ?to) (has-key))
    :effect (and (not (in ?from)) (in ?to)))

  (:action take-key
    :parameters (?r - room)
    :precondition (and (in ?r) (key-in ?r))
    :effect (and (has-key) (not (key-in ?r))))

  (:action arrive
    :parameters (?r - room)
    :precondition (and (in ?r) (goal-in ?r))
    :effect (arrived)))
