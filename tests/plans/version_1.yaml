roomwave_plan: 1
name: Sample
materials:
  adobe: {permittivity: 4, conductivity_s_per_m: 0.05, scattering: 0.2}
  banded: {bands: [[1, 10, 3, 0, 0.01, 1]]}
storeys:
  - name: Ground
    floor_m: 0
    walls:
      - points_m: [[0, 0], [6, 0], [6, 4], [0, 4]]
        closed: true
        material: brick
        thickness_m: 0.25
        doors: [{at_m: 1}, {at_m: [6, 2], open: true}]
        windows: [{at_m: [3, 4], width_m: 2}]
      - {points_m: [[2, 2], [3, 3], [4, 2]], curved: true, material: adobe, height_m: 1.5}
    furniture:
      - {label: desk, shape: table, at_m: [1.5, 1], size_m: [1.6, 0.8, 0.74], repeat: [2, 1], step_m: [2, 0]}
  - height_m: 2.5
    outline_m: [[0, 0], [3, 0], [3, 4], [0, 4]]
    floor: {material: banded, thickness_m: 0.1, holes_m: [[[1, 1], [2, 1], [2, 3], [1, 3]]]}
    ceiling: none
    walls:
      - points_m: [[0, 0], [0, 4]]
