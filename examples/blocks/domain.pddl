; The blocks world of the textbooks. Each operator deletes exactly its precondition.
(define (domain blocks)
  (:requirements :strips :typing)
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
    :effect (and (on ?x ?y) (clear ?x) (handempty) (not (holding ?x)) (not (clear ?y))))

  (:action unstack
    :parameters (?x ?y - block)
    :precondition (and (on ?x ?y) (clear ?x) (handempty))
    :effect (and (holding ?x) (clear ?y) (not (on ?x ?y)) (not (clear ?x)) (not (handempty)))))
