; The blocks world with a gripper that sometimes drops its load, which lands on the table.
(define (domain slippery-blocks)
  (:requirements :strips :typing :probabilistic-effects)
  (:types block - place)
  (:constants table - place)
  (:predicates (on ?x - block ?y - place) (clear ?x - block) (holding ?x - block) (handempty))

  (:action pickup
    :parameters (?x - block)
    :precondition (and (handempty) (on ?x table) (clear ?x))
    :effect (and (holding ?x) (not (handempty)) (not (on ?x table)) (not (clear ?x))))

  (:action putdown
    :parameters (?x - block)
    :precondition (holding ?x)
    :effect (and (handempty) (on ?x table) (clear ?x) (not (holding ?x))))

  (:action stack
    :parameters (?x ?y - block)
    :precondition (and (holding ?x) (clear ?y))
    :effect (and (clear ?x) (handempty) (not (holding ?x))
                 (probabilistic 0.8 (and (on ?x ?y) (not (clear ?y)))
                                0.2 (on ?x table))))

  (:action unstack
    :parameters (?x ?y - block)
    :precondition (and (on ?x ?y) (clear ?x) (handempty))
    :effect (and (clear ?y) (not (on ?x ?y))
                 (probabilistic 0.9 (and (holding ?x) (not (clear ?x)) (not (handempty)))
                                0.1 (on ?x table)))))
