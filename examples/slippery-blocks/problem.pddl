;              A
;   C    ->    B
;   A B        C
(define (problem tower)
  (:domain slippery-blocks)
  (:objects A B C - block)
  (:init (on B table) (on A table) (on C A) (handempty) (clear C) (clear B))
  (:goal (and (on C table) (on B C) (on A B) (handempty) (clear A))))
